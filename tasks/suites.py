from benchmark._core.task import Suite

QUICK = Suite(description="Offline stand-ins; minutes on any laptop", tasks=("photos",))
STANDARD = Suite(description="Real data and small models; under an hour a method on a CPU", tasks=("birds",))
