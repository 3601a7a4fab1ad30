"""Text files as editors, shells and spreadsheets save them."""
