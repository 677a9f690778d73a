"""What `cmdguard doctor` examines: each host's settings, this installation, and the hook's answers."""
