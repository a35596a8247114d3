"""From a params file to the subjects that it names. Imports nothing heavy: a refusal must be quick."""
