"""Decision networks: policies, the value of information, and risk."""
