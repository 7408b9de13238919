"""The services that people build by hand for this job, as the speed benchmark runs them."""
