"""Where rows come from, a file per kind. Sources give raw text and positions; they clean nothing."""
