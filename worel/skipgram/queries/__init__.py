"""The phrase and grammar queries of a `WoRel`. docs/phrases.md has the equations."""
