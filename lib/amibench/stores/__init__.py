"""One folder for each store. A folder whose name starts with _ holds what several stores share."""
