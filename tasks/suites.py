from benchmark._core.task import Suite

_IMAGE_STUDIES = ("birds-region", "birds-accuracy", "birds-visibility", "birds-correlation")

QUICK = Suite(description="Offline stand-ins; minutes on any laptop", tasks=("photos", "photos-twins"))
STANDARD = Suite(
    description="Real data and small models; under an hour a method on a CPU", tasks=("birds", "birds-twins")
)
STUDIES = Suite(description="The paper's sweeps, reduced and unranked; hours on a CPU", tasks=_IMAGE_STUDIES)
PAPER = Suite(
    description="The paper's experiments at full size; needs a GPU",
    tasks=tuple(f"{name}-paper" for name in (*_IMAGE_STUDIES, "birds-twins")),
)
