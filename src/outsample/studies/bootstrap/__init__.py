"""The bootstrap and the jackknife of any statistic."""
