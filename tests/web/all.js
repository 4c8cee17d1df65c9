// One process runs the suites in turn, so that there is one browser at a time.
import "./metrics.test.js";
import "./reading.test.js";
import "./report.test.js";
