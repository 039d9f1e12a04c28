package engine

// finishLent does the rank's tasks of a started call, with those that they need, and
// reports whether its buffers are its own again. All ranks have started the call.
func (m *Member) finishLent(c *startedCall) bool {
	if c.halo != nil {
		m.Examining = c.number
		c.runner.needFacesToFit(c.tally)
	}
	if c.stagesHalo() { // no neighbour reads its block, and the ring keeps its payload
		m.findSlots()
		return m.reach(c, m.rank, 1)
	}
	if c.program != nil && !c.program.twoPhases {
		return m.finishReplayed(c)
	}
	m.self.needs = m.self.needs[:0]
	return m.reach(c, m.rank, c.job.Phases) && m.satisfyNeeds(c, m.rank, c.job.Phases) // step: tasks.finish
}

// finishReplayed is finishLent for a call whose program has one phase, and so ends once every rank's task is done.
func (m *Member) finishReplayed(c *startedCall) bool {
	if !c.taskDone { // the notice says so too, but a peer that has read it has taken its line
		c.taskDone = m.reach(c, m.rank, 1)
	}
	finished := c.taskDone
	for _, rank := range m.peers {
		if !m.reach(c, int(rank), 1) { // step: tasks.replay-finish
			finished = false
		}
	}
	return finished
}

// reach gets so many of a rank's phases done, if it can without waiting.
func (m *Member) reach(c *startedCall, rank, phases int) bool {
	n := m.board.notice(rank, c.number)
	for {
		n.watchers.Join(m.self.Waiter) // step: tasks.join
		tasks := n.tasks.Load()
		phase, claimed := int(tasks/2), tasks%2 == 1
		switch {
		case phase >= phases:
			return true
		case claimed, rank != m.rank && n.attended.Load(), phase > 0 && !m.satisfyNeeds(c, rank, phase): // step: tasks.look
			return false
		case n.tasks.CompareAndSwap(tasks, tasks+1): // step: tasks.claim
			m.Guard.Enter() // step: drain.task
			m.doTask(c, rank, phase)
			m.Guard.Exit()           // step: drain.task-exit
			n.tasks.Store(tasks + 2) // step: tasks.count
			n.watchers.WakeAll()     // step: tasks.wake
		}
	}
}

func (m *Member) doTask(c *startedCall, rank, phase int) {
	switch {
	case rank == m.rank && c.program != nil:
		m.repeatTask(c, phase)
	case rank == m.rank && c.halo != nil:
		c.halo.fetchGhosts(&c.runner)
	default:
		c.algorithm.Work(&c.runner, &c.job, rank, phase)
		m.releaseTiles(c)
	}
}

// satisfyNeeds gets done what a rank needs for a phase, if it can without waiting. For
// the caller's own phases it goes on past a task that is held up, to find other work.
func (m *Member) satisfyNeeds(c *startedCall, rank, phase int) bool {
	stack := &m.self.needs
	first := len(*stack)
	*stack = c.algorithm.Needs(*stack, &c.job, rank, phase)
	met, end := true, len(*stack)
	for i := first; i < end && (met || first == 0 && rank == m.rank); i++ {
		if !m.reach(c, (*stack)[i], phase) {
			met = false
		}
	}
	*stack = (*stack)[:first]
	return met
}
