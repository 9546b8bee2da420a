"""What every parser knows before it sees a domain. ``README.md`` says how it is fitted, and on what."""
