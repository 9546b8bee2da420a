"""A module per page, each with ``show(store)``. ``navigation.PAGES`` lists them."""
