"""`ragmeter view`: a folder of runs in a browser, and in Prometheus."""
