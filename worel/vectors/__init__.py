"""Word tables, composition, search and export: what every model family does with its vectors."""
