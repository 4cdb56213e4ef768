# The R side of the mixed-model benchmarks: jobs as JSON on standard input, results on standard output.
suppressPackageStartupMessages(library(lmerTest))

quietly <- function(expression) suppressWarnings(suppressMessages(expression))

tasks <- list(
  criterion = function(job, data) {
    tryCatch(REMLcrit(quietly(lme4::lmer(as.formula(job$formula), data))), error = function(e) NA)
  },
  time = function(job, data) {
    once <- function() quietly(anova(lmerTest::lmer(as.formula(job$formula), data), ddf = job$df))
    table <- once()
    seconds <- replicate(job$repeats, sum(system.time(once(), gcFirst = FALSE)[1:2]))
    list(seconds = median(seconds), statistic = table[["F value"]], den_df = table$DenDF)
  }
)

jobs <- jsonlite::parse_json(file("stdin"))
results <- lapply(jobs, function(job) tasks[[job$task]](job, read.csv(job$data, stringsAsFactors = TRUE)))
cat(jsonlite::toJSON(results, auto_unbox = TRUE, digits = NA, na = "null"))
