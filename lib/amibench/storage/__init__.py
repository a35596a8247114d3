"""Any raw storage as plain tables, beside the server that it needs; and encodings."""
