"""The weights of `cause_features`, as log odds. `benchmarks/fit_logs.py --write` fits and writes them."""

from ctxmode.ranking.weights import Weights

CAUSE = Weights(
    {
        "noise": -0.43,
        "passed": -2.05,
        "frame": 1.03,
        "trouble": 1.13,
        "alarm": 0.59,
        "failed_test": 1.75,
        "detail": 0.79,
        "verdict": -0.81,
        "has_parent": 0.5,
        "heads_block": 0.4,
        "excess_length": -0.2,
        "same_shape_before": -0.31,
        "same_pattern_before": -0.61,
        "like_row_above": 0.83,
        "in_last_pass": -0.95,
        "in_passed_step": -0.83,
        "after_last_failure": -0.32,
        "distance_to_end": -0.71,
        "last_words": 0.63,
        "first_alarm": 1.41,
        "alarms_to_come": 0.85,
        "alarm_above": 1.26,
        "trouble_below": 1.18,
        "failed_test_above": 2.27,
        "red_nearby": 0.83,
        "frame_below": 1.24,
        "verdict_below": 0.6,
        "failing_totals_below": 0.82,
        "summary_above": -0.95,
    }
)
DOWNWARD = Weights(
    {
        "always": 1.01,
        "noise": -2.12,
        "passed": -2.1,
        "frame": 1.4,
        "alarm": 0.18,
        "detail": 1.69,
        "boundary": -2.42,
        "past_blank_line": -1.15,
        "indented": 1.79,
        "steps_in": 2.02,
        "same_pattern": 1.98,
        "same_line": 1.35,
    }
)
UPWARD = Weights(
    {
        "always": 0.43,
        "noise": -1.95,
        "passed": -2.72,
        "frame": 1.35,
        "alarm": 1.75,
        "detail": 1.42,
        "boundary": -2.72,
        "past_blank_line": -1.27,
        "indented": 1.64,
        "steps_in": 0.71,
        "same_pattern": 1.61,
        "same_line": 0.95,
    }
)
