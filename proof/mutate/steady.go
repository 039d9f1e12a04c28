package main

import (
	"regexp"
	"strings"
)

// steadyTests are the tests that -steady runs, as the beginnings of their names. With
// the models they notice every removal, and none needs free cores for that: they fix
// the order of events by a bubble's clock, or check what holds in any order.
// A beginning has its package's name only where it needs it, so that tests may move.
var steadyTests = []string{
	"abort.",
	"diagnose.",
	"engine.",
	"mail.TestA",
	"mail.TestEach",
	"mail.TestEither",
	"mail.TestThe",
	"meet.",
	"team.",
	"TestACallThatNeedNotWait",
	"TestAContextCountsUntil",
	"TestADecree",
	"TestAFrozenSleeper",
	"TestAGhostsIsFor",
	"TestAList",
	"TestALongerFile",
	"TestALostMappingFailsARunOf",
	"TestAMachineWithNoCores",
	"TestAMessageWakes",
	"TestAMismatchIsFoundPast",
	"TestANestedFor",
	"TestANumPyFile",
	"TestAProfileCountsTheBlocks",
	"TestARankMayWriteItsBlock",
	"TestARankStopsFoldingItsParts",
	"TestARankThatFailsInShared",
	"TestARecordMayBeLonger",
	"TestAResultMayNotGrow",
	"TestARingOfSendrecv",
	"TestARouteThatWouldRun",
	"TestAScanOfMaps",
	"TestASecondGoroutine",
	"TestAStranger",
	"TestATraceThatCannotEnd",
	"TestAVaryingFormRefuses",
	"TestAWaiterThat",
	"TestAWakeEndsANap",
	"TestAWildcardTakes",
	"TestAWrongNestedFor",
	"TestAnInterrupt",
	"TestAnotherRanksComm",
	"TestArrayFaults",
	"TestBadExactSums",
	"TestBadParts",
	"TestCommunicatorsLast",
	"TestEachCallMakes",
	"TestFieldsMatchBy",
	"TestForRefuses",
	"TestForStartsAndEnds",
	"TestForStopsBetween",
	"TestGhostsAreFoldedAs",
	"TestLengthsThatOverflow",
	"TestLoadArrayRefuses",
	"TestMessagesWhoseReceives",
	"TestMisuseOfBorrow",
	"TestNeighboursThatWriteOne",
	"TestNoRankLeavesBorrow",
	"TestNoWakeUpIsLost",
	"TestNobodySpins",
	"TestPartsMayHold",
	"TestPeersInAProcess",
	"TestPendingCallsGoOn",
	"TestPipesAreNeither",
	"TestRanksMayUseOneDst",
	"TestRanksRunInASynctestBubble",
	"TestRanksThatDisagreeOn",
	"TestRareOffers",
	"TestReadArrayRefuses",
	"TestReduceScatterRefuses",
	"TestRouteAndRecvAppendAppear",
	"TestScansFind",
	"TestScansRefuse",
	"TestScattervIntoTheRoots",
	"TestSharedMaps",
	"TestSharedPassesOn",
	"TestShortSendsAreBufferedAgain",
	"TestSlowProcesses",
	"TestSpilledMessages",
	"TestTheMostPendingCalls",
	"TestTheQuickVerdict",
	"TestTwoRanksMayNotReceive",
	"TestWrongCallsLeave",
	"TestWrongCallsOnGhosts",
	"TestWrongPrograms",
	"TestWrongWidths",
}

// startingWith matches the tests, as in internal/wait.TestName, that have one of these beginnings.
func startingWith(beginnings []string) *regexp.Regexp {
	quoted := make([]string, len(beginnings))
	for i, beginning := range beginnings {
		quoted[i] = regexp.QuoteMeta(beginning)
	}
	return regexp.MustCompile("(^|[/.])(" + strings.Join(quoted, "|") + ")")
}
