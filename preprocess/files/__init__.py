"""Tables from and to files of every supported format."""
