"""Different things get different names."""

from hypothesis import given
from hypothesis import strategies as st

from mcpure.core.layout import Axis, Layout, Place
from mcpure.reporting.names import Names, named, shortened

labels = st.recursive(
    st.none() | st.integers() | st.text("7.-' (),aN\n") | st.sampled_from(["None", "x" * 3000]),
    lambda parts: st.lists(parts, max_size=9).map(tuple),
)


@given(st.sets(labels, max_size=12))
def test_names_and_short_labels_are_as_many_as_the_states(states):
    states |= {repr(state) for state in states}
    names = list(map(named, states))
    assert len(set(names)) == len(set(shortened(names, 20))) == len(states)
    assert all(len(label) <= 20 + len(" #24") for label in shortened(names, 20))


def test_a_short_label_keeps_each_part_that_differs():
    names = [f"{'a' * 50}{x}{'b' * 50}{y}{'c' * 50}" for x in "12" for y in "34"]
    kept = ["".join(filter(str.isdigit, label)) for label in shortened(names)]
    assert kept == ["13", "14", "23", "24"]


def test_states_that_a_layout_names_alike_are_told_apart():
    places = [Place(state, 0, 0, name="here") for state in (1, 2)]
    names = Names(Layout(columns=Axis("", "a"), rows=Axis("", "a"), places=places))
    assert [names.state(1), names.state(2)] == ["here: 1", "here: 2"]
