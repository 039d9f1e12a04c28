package engine

func (m *Member) RepaysAdopting(srcBytes int) bool { return m.repaysAdopting(srcBytes) }
