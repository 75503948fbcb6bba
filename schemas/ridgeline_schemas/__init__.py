"""What Ridgeline stores or sends. No logic lives here."""
