"""The coverage map: for each part of a record, how the store responds when that part is changed."""
