"""What a hidden state gives off: a file for each kind of sensor."""
