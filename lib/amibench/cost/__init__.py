"""What protection costs on an unedited store: time, size and false alarms."""
