"""Reading a params file into subjects. Nothing heavy is imported, so that bad params are refused quickly."""
