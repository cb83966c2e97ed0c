"""Components for the Google side. Each works alone; `declare_infrastructure` composes them from a stack file."""
