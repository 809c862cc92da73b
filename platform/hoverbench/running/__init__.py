"""From scenarios and controllers to stored rows. Every command that flies a grid goes through here."""
