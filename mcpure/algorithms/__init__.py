"""The algorithms. Each box of Sutton & Barto's chapter 5 has a file, to be read in this order:

    first_visit, every_visit      5.1   prediction
    exploring_starts              5.3   control
    epsilon_greedy                5.4   the policy
    on_policy_control             5.4   its update
    importance_sampling           5.5   off-policy prediction
    off_policy_control            5.7

`fold` and `learner` state the two interfaces that they implement. The other files hold further
algorithms, and what those share.
"""
