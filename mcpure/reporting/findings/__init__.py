"""What results show, in sentences that are computed from them."""
