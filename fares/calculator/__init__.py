"""The arithmetic of a ticket. Nothing here knows Django, the clock or the airport list."""
