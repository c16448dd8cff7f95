"""The benchmarks' own arithmetic. `.ci/run` also runs every race at a small size."""

import numpy as np
import pytest

from benchmarks import hlo, timing
from benchmarks.timing import Entry, Measured, Track

PROGRAM = """
%take_and_put (all: f32[50,100], at: s32[], records: f32[50,100]) -> f32[50,100] {
  %all = f32[50,100]{1,0} parameter(0)
  %at = s32[] parameter(1)
  %records = f32[50,100]{1,0} parameter(2)
  %one = f32[1,100]{1,0} dynamic-slice(%all, %at, %at), dynamic_slice_sizes={1,100}
  ROOT %put = f32[50,100]{1,0} dynamic-update-slice(%records, %one, %at, %at)
}

%round (carry: (s32[], f32[50,100])) -> (s32[], f32[50,100]) {
  %carry = (s32[], f32[50,100]{1,0}) parameter(0)
  %number = s32[] get-tuple-element(%carry), index=0
  %table = f32[50,100]{1,0} get-tuple-element(%carry), index=1
  %kernel = f32[50,100]{1,0} fusion(%table, %number, %table), kind=kLoop, calls=%take_and_put
  ROOT %next = (s32[], f32[50,100]{1,0}) tuple(%number, /*index=1*/%kernel)
}

%test (tested: (s32[], f32[50,100])) -> pred[] {
  %tested = (s32[], f32[50,100]{1,0}) parameter(0)
  %count = s32[] get-tuple-element(%tested), index=0
  ROOT %less = pred[] compare(%count, %count), direction=LT
}

ENTRY %main (start: (s32[], f32[50,100]), flags: pred[10]) -> (s32[], f32[50,100]) {
  %start = (s32[], f32[50,100]{1,0}) parameter(0)
  %flags = pred[10]{0} parameter(1)
  %wide = u16[10]{0} convert(%flags)
  ROOT %loop = (s32[], f32[50,100]{1,0}) while(%start), condition=%test, body=%round, TRIPS
}
"""
KERNEL_BYTES = 400 + 4 + 400  # the slice, its position and the update
CONVERSION_BYTES = 10 + 20


def test_a_loop_counts_by_its_trips_and_a_kernel_by_the_parts_that_it_touches():
    text = PROGRAM.replace("TRIPS", 'backend_config={"known_trip_count":{"n":"50"}}')
    assert hlo.cost(text, hidden_trips=7) == (1 + 50, CONVERSION_BYTES + 50 * KERNEL_BYTES, 0)


def test_a_loop_that_hides_its_count_waits_at_each_test():
    assert hlo.cost(PROGRAM, hidden_trips=7) == (1 + 2 * 7, CONVERSION_BYTES + 7 * (KERNEL_BYTES + 5), 7)


def test_a_branch_waits_and_costs_its_dearer_side():
    branch = "conditional(%flags, %start, %start), branch_computations={%test, %round}"
    text = PROGRAM.replace("while(%start), condition=%test, body=%round, TRIPS", branch)
    assert hlo.cost(text, hidden_trips=7) == (2, CONVERSION_BYTES + KERNEL_BYTES, 1)


def test_a_race_holds_the_fastest_peer_to_the_goal_and_leaves_out_first_calls(capsys):
    def entry(name, *seconds, **options):
        return Entry(name, map(Measured, seconds).__next__, **options)

    entries = [
        entry("ours", 9.0, 1.0, 2.0, 7.0),
        entry("slow", 1.0, 2.0, 2.0, 2.0, scale=5, goal=timing.within(10)),
        entry("fast", 1.0, 3.0, 3.0, 3.0),
    ]
    Track(repeats=3).race("work", entries, timing.at_least(2))
    assert capsys.readouterr().out.splitlines() == [
        "| work | ours | 9 | 2 |  |  |  |",
        "| work | slow |  | 10 | 5× | ≤ 10 s: met | scaled up 5 times |",
        "| work | fast | 1 | 3 | 1.5× | ≥ 2×: missed |  |",
    ]


@pytest.mark.parametrize(("shift", "stretch"), [(0.2, 1), (0, 1.5)])
def test_a_peer_with_another_mean_or_spread_is_refused(shift, stretch):
    ours, theirs = np.random.default_rng(0).normal(size=(2, 5000, 3))
    timing.require_same_distribution("peer", ours, theirs)
    theirs[:, 1] = shift + stretch * theirs[:, 1]
    with pytest.raises(SystemExit, match="another distribution"):
        timing.require_same_distribution("peer", ours, theirs)
