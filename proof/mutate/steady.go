package main

import (
	"regexp"
	"strings"
)

// steadyTests are the tests that -steady runs, as the beginnings of their names. With
// the models they notice every removal, and none needs free cores for that: they fix
// the order of events by a bubble's clock, or check what holds in any order.
var steadyTests = []string{
	"internal/abort.",
	"internal/testkit/count.TestAMachineWithNoCores",
	"internal/testkit/count.TestATraceThatCannotEnd",
	"internal/diagnose.",
	"internal/engine.",
	"internal/kernel/exact.TestBinsThatFill",
	"internal/mail.TestA",
	"internal/mail.TestEach",
	"internal/mail.TestEither",
	"internal/mail.TestThe",
	"internal/meet.",
	"internal/team.",
	"internal/wait.TestADecree",
	"internal/wait.TestAFrozenSleeper",
	"internal/wait.TestAList",
	"internal/wait.TestAWaiterThat",
	"internal/wait.TestAWakeEndsANap",
	"internal/wait.TestAnInterrupt",
	"internal/wait.TestNoWakeUpIsLost",
	"internal/wait.TestNobodySpins",
	"internal/wait.TestRareOffers",
	"internal/wait.TestTheQuickVerdict",
	"ranks.TestACallThatNeedNotWait",
	"ranks.TestAContextCountsUntil",
	"ranks.TestALostMappingFailsARunOf",
	"ranks.TestAMessageWakes",
	"ranks.TestARankThatFailsInShared",
	"ranks.TestAResultMayNotGrow",
	"ranks.TestASecondGoroutine",
	"ranks.TestAStranger",
	"ranks.TestAWildcardTakes",
	"ranks.TestAnotherRanksComm",
	"ranks.TestArrayFaults",
	"ranks.TestBadParts",
	"ranks.TestCommunicatorsLast",
	"ranks.TestEachCallMakes",
	"ranks.TestForRefuses",
	"ranks.TestForStartsAndEnds",
	"ranks.TestForStopsBetween",
	"ranks.TestLengthsThatOverflow",
	"ranks.TestMisuseOfBorrow",
	"ranks.TestNoRankLeavesBorrow",
	"ranks.TestPartsMayHold",
	"ranks.TestARankStopsFoldingItsParts",
	"ranks.TestPeersInAProcess",
	"ranks.TestPendingCallsGoOn",
	"ranks.TestRanksRunInASynctestBubble",
	"ranks.TestSharedMaps",
	"ranks.TestSlowProcesses",
	"ranks.TestSharedPassesOn",
	"ranks.TestShortSendsAreBufferedAgain",
	"ranks.TestTheMostPendingCalls",
	"ranks.TestWrongPrograms",
}

// startingWith matches the names that have one of these beginnings.
func startingWith(beginnings []string) *regexp.Regexp {
	quoted := make([]string, len(beginnings))
	for i, beginning := range beginnings {
		quoted[i] = regexp.QuoteMeta(beginning)
	}
	return regexp.MustCompile("^(" + strings.Join(quoted, "|") + ")")
}
