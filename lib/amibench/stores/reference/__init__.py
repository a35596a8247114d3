"""The code that measures our reference savers, which test the method itself."""
