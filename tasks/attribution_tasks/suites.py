from attribution_benchmark.protocol import Suite

_STUDIES = ("birds-region", "birds-accuracy", "birds-visibility", "birds-correlation", "beer-seeds", "beer-rates")

QUICK = Suite(
    description="Demo data, offline; minutes on any laptop",
    tasks=(
        *("photos", "reviews", "reviews-rationale", "windmill"),
        *("photos-twins", "reviews-twins"),
        *("photos-votes", "photos-vit", "reviews-votes", "reviews-decoder"),
    ),
)
STANDARD = Suite(
    description="Real data and small models; under an hour a method on a CPU",
    tasks=(
        *("birds", "beer", "beer-shortcuts", "beer-transformer", "beer-rationale-rl", "beer-rationale-cr"),
        *("birds-twins", "beer-twins"),
        *("birds-votes", "birds-vit", "beer-votes", "beer-decoder"),
    ),
)
STOCK = Suite(
    description="Real data and published models, which are downloaded; nothing is trained",
    tasks=("birds-collage", "birds-collage-vit", "beer-words"),
)
STUDIES = Suite(
    description="The paper's sweeps, reduced and unranked; hours on a CPU",
    tasks=_STUDIES,
    experiments=True,
)
PAPER = Suite(
    description="The paper's experiments at full size; needs a GPU",
    tasks=tuple(f"{name}-paper" for name in (*_STUDIES, "birds-twins")),
    experiments=True,
)
CAUSAL = Suite(
    description="Attribution on synthetic causal data; minutes on a CPU",
    tasks=("circles", "windmill", "circles-shortcut", "windmill-shortcut"),
)
CAUSAL_EXPERIMENTS = Suite(
    description="Experiments on spurious correlation, for `benchmark train` and then `report`",
    tasks=(
        "circles-beta",
        "circles-ratio",
        "windmill-lambda",
        "windmill-beta",
        "circles-impossible",
        "causal-boundaries",
    ),
    experiments=True,
)
