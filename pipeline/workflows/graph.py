"""The stages of one date, in execution order. The command line, the DAGs and the tests all use this list."""

from pipeline.stages.definition import Stage, find_upstream

LOAD = Stage(
    "load", "warehouse.load:load_stage", "load new and changed files", inputs="", outputs="warehouse"
)

# The first stage that knows how much memory the date needs.
GROUPS = Stage(
    "groups",
    "scores.group_stage:score_item_groups",
    "compute EDiv, VDiv and AE",
    inputs="reviews items expertise_scores mean_expertise",
    outputs="group_scores",
)

# Sufficient for the four tables of `crowdcred score`.
SCORING = (
    Stage(
        "as_of",
        "warehouse.snapshot:take_snapshot",
        "take the snapshot for the date",
        inputs="warehouse",
        outputs="reviews texts users items item_labels hierarchy reference user_attributes verdicts loads "
        "unreviewed_items inputs.json verdicts.json reference_check.json",
    ),
    Stage(
        "sub_categories",
        "scores.stage:build_sub_categories",
        "build the sub-categories",
        inputs="item_labels hierarchy",
        outputs="category_names label_lineage item_categories item_sub_categories taxonomy.json",
    ),
    Stage(
        "priors",
        "scores.stage:compute_priors",
        "count items per category",
        inputs="category_names item_categories item_sub_categories",
        outputs="main_categories sub_categories",
    ),
    Stage(
        "reviewers",
        "scores.stage:score_all_reviewers",
        "compute diversity, credibility, expertise and RSS",
        inputs="reviews reference main_categories sub_categories",
        outputs="reviewer_scores reviewer_expertise expertise_scores mean_expertise",
    ),
    GROUPS,
    Stage(
        "tables",
        "scores.stage:write_tables",
        "write the score tables",
        inputs="reviewer_scores group_scores expertise_scores taxonomy.json",
        outputs="tables/reviewers tables/expertise tables/groups tables/categories",
    ),
)

ANALYSIS = (
    Stage(
        "fraud",
        "fraud.stage:detect_fraud",
        "detect incidents, assess accounts and apply verdicts",
        inputs="reviews texts users items verdicts reviewer_scores expertise_scores",
        outputs="incident_items incident_reviews item_trends account_weights review_weights "
        "account_risk tables/incident_accounts tables/reviewer_risk incidents.json account_risk.json",
    ),
    Stage(
        "calibration",
        "calibration.stage:calibrate_scores",
        "fit the rating model",
        inputs="reviews item_categories reviewer_scores reviewer_expertise incident_items review_weights",
        outputs="item_calibration reviewer_calibration incidents tables/incidents tables/calibrated_items "
        "tables/calibrated_reviewers",
    ),
    Stage(
        "scoreboard",
        "calibration.baselines.stage:compare_baselines",
        "compare the model with its baselines",
        inputs="reviews item_calibration",
        outputs="figure_scoreboard scoreboard.json",
    ),
    Stage(
        "experiments",
        "experiments.stage:run_experiments",
        "test the hypotheses",
        inputs="reviewer_scores group_scores reference_check.json",
        outputs="narrow_items figure_rss counts.json findings.json",
    ),
    Stage(
        "profiles",
        "panels.stage:bucket_profiles",
        "bucket the profiles into groups",
        inputs="reviews user_attributes reviewer_scores",
        outputs="panel_groups tables/panel_groups",
    ),
    Stage(
        "panels",
        "panels.stage:select_named_panels",
        "select the named panels",
        inputs="panel_groups reviewer_calibration account_risk unreviewed_items",
        outputs="panels.json",
        single_worker=True,
    ),
    Stage(
        "whom_to_ask",
        "panels.stage:suggest_reviewers",
        "recommend reviewers for items with low EDiv",
        inputs="narrow_items expertise_scores account_risk",
        outputs="whom_to_ask.json",
    ),
    Stage(
        "evaluation",
        "panels.stage:evaluate_panels",
        "evaluate panels on held-out reviews, if configured",
        inputs="reviews panel_groups review_weights",
        outputs="panel_evaluation.json",
        single_worker=True,
    ),
    Stage(
        "figures",
        "report.figures.stage:draw_figures",
        "draw the figures",
        inputs="figure_rss figure_scoreboard",
        outputs="figures/",
    ),
)

AUDIT = Stage(
    "audit",
    "workflows.audit:audit_tables",
    "check the tables' constraints",
    inputs=" ".join(
        name
        for stage in (*SCORING, *ANALYSIS)
        for name in stage.outputs.split()
        if name.startswith("tables/")
    ),
    outputs="audited",
)

# These stages read previously published dates.
PUBLICATION = (
    Stage(
        "changes",
        "experiments.changes:find_changes",
        "compare with the previous date",
        inputs="reviews reviewer_scores incident_reviews counts.json",
        outputs="changes.json",
    ),
    Stage(
        "report",
        "report.stage:write_report",
        "write the report",
        inputs="figures/ account_risk changes.json panels.json whom_to_ask.json panel_evaluation.json",
        outputs="index.html",
    ),
    Stage(
        "publish",
        "workflows.publish:publish_date",
        "switch to the new report",
        inputs="index.html audited",
        outputs="publication",
    ),
)

# These stages read only the date's snapshot, so a backfill runs them for several dates in parallel.
PREPARATION = (*SCORING, *ANALYSIS, AUDIT)
STAGES = (LOAD, *PREPARATION, *PUBLICATION)
UPSTREAM = find_upstream(STAGES)
