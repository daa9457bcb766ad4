"""What an administrator can do. The command line and the console are thin layers over it."""
