"""What concerns two stages together: which configurations link, and what they share."""
