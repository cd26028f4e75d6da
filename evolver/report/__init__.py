"""A run as one page: the data of its views, and the file that holds them."""
