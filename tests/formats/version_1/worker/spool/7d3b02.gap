{"boltwatch_worker_file":1,"gap":{"id":"7d3b02","start":"2026-03-01T12:00:02Z","end":"2026-03-01T12:00:09Z","cause":"the device was lost"}}
