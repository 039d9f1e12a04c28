package meet

func (m *Member) ShownAhead(copied int) int { return m.shownAhead(copied) }
