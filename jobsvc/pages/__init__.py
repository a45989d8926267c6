"""What the portal and the admin share."""
