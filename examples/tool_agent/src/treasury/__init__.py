"""An agent that pays vendors, once a person has approved."""
