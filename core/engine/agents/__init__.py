"""What each kind of agent does, through the Host alone."""
