# Simulates data, fits it with lmerTest, pbkrtest and emmeans, and stores the results for the tests.
#
#     Rscript analysis/cross_check.R tests/stats/from_r
#
# Needs Debian's r-cran-lmertest, r-cran-pbkrtest, r-cran-emmeans and r-cran-jsonlite.
suppressPackageStartupMessages({
  library(lmerTest)
  library(emmeans)
})
folder <- commandArgs(trailingOnly = TRUE)[1]
emm_options(lmer.df = "satterthwaite", msg.interaction = FALSE, msg.nesting = FALSE)

set.seed(11)
n <- 360
pick <- function(labels, prob = NULL) factor(sample(labels, n, TRUE, prob), labels)
vary <- function(group, sd) rnorm(nlevels(group), 0, sd)[group]
d <- data.frame(
  a = pick(c("a1", "a2", "a3"), c(.5, .3, .2)), b = pick(c("b1", "b2"), c(.65, .35)),
  g = pick(sprintf("g%02d", 1:24), runif(24, .3, 1)), h = pick(sprintf("h%02d", 1:12)),
  x = round(rnorm(n, 2), 3), size = sample(c(100, 200, 400, 1600), n, TRUE),
  `word count` = round(runif(n, 2000, 9000)), check.names = FALSE
)
d$set.name <- factor(c("s1", "s2", "s3")[as.integer(d$g) %% 3 + 1])
d$c <- pick(c("c1", "c2", "c3"))
d$c[d$a == "a2" & d$c == "c3"] <- "c1" # An empty cell.
d$y <- with(d, round(
  20 + 0.4 * as.integer(a) + 0.3 * x * as.integer(b) + 0.2 * log(size) + vary(g, 1) + vary(h, .8) +
    (x - 2) * (vary(g, .5) + vary(h, .4)) + vary(g:b, .7) + vary(g:a, .4) + rnorm(n), 3
))
d$gappy <- replace(round(rnorm(n), 3), sample(n, 25), NA)
write.csv(d, file.path(folder, "data.csv"), row.names = FALSE, na = "", quote = FALSE)

# Tight tolerances, so that a difference is ours and not the optimiser's.
control <- lmerControl("bobyqa", optCtrl = list(rhoend = 1e-10), check.scaleX = "ignore")
fit <- function(formula, data = d, ...) {
  do.call(lmer, list(as.formula(formula), data, control = control, ...))
}
tests <- function(model, ...) {
  table <- anova(model, ...)
  data.frame(
    term = rownames(table), num_df = table$NumDF, den_df = table$DenDF,
    statistic = table[["F value"]], p_value = table[["Pr(>F)"]]
  )
}
coefficient_table <- function(model, ...) {
  table <- coef(summary(model, ...))
  data.frame(term = rownames(table), estimate = table[, 1], std_error = table[, 2], df = table[, 3])
}
describe <- function(formula) {
  model <- fit(formula)
  ml <- fit(formula, REML = FALSE)
  list(
    formula = formula, n_used = nobs(model), reml_criterion = REMLcrit(model), aic = AIC(model),
    variances = sort(subset(as.data.frame(VarCorr(model)), is.na(var2))$vcov),
    coefficients = coefficient_table(model), type3 = tests(model), type2 = tests(model, type = 2),
    kenward_roger = tests(model, ddf = "Kenward-Roger"), ml = tests(ml), ml_bic = BIC(ml)
  )
}
formulas <- c(
  "y ~ a * b * x + (1 + x | g)",
  "y ~ (a + b + x)^2 - b:x + (1 + x || g) + (1 | h)",
  "y ~ log(size) * set.name + (1 | g / b)",
  "y ~ b + scale(gappy) + (1 + x | g) + (1 + x | h)",
  "y ~ poly(x, 2) * b + factor(size) + (1 + b | g) + (1 | g:a)",
  "y ~ x + I(x^2) + I((size - 100)/1000) + sqrt(`word count`) + (0 + x | h) + (1 | g)",
  "y ~ a + x - 1 + (0 + b | g)",
  "log(y) ~ a + a:x + poly(size/1000, 2, raw = TRUE) + I(x > 2) + (1 | g) + (1 | h) + (1 | g:h)",
  "y ~ a * c + b + (1 | g)"
)

main <- fit("y ~ a * log(size) + a * b + x + (1 + x | g) + (1 | h)")
tidy <- function(grid, ...) {
  table <- as.data.frame(summary(grid, infer = TRUE, ...))
  setNames(table[, ncol(table) - 6:0], c(
    "estimate", "std_error", "df", "conf_low", "conf_high", "statistic", "p_value"
  ))
}
new <- data.frame(a = c("a1", "a3"), b = "b2", size = c(150, 3000), x = 1:2, g = c("g03", "new"), h = "h02")
effects <- as.data.frame(ranef(main))
smaller <- fit("y ~ a + log(size) + b + x + (1 | g) + (1 | h)")
ratio <- anova(smaller, main)
joint <- contest(main, diag(length(fixef(main)))[2:4, ])
plain <- lm(y ~ a * b + x, d)
last <- transform(d, a = relevel(a, "a3"), b = relevel(b, "b2"))
nested <- fit("y ~ a / b + (1 | g)")
centred <- transform(d, x = x - mean(x))

ranked <- list(x = c(3, 1, 4, 8, 5, 7, 2, 6), y = c(2, 1, 6, 7, 3, 8, 5, 4))
blocks <- matrix(round(runif(24), 1), 4)

results <- list(
  versions = sapply(c("lme4", "lmerTest", "pbkrtest", "emmeans"), function(p) format(packageVersion(p))),
  models = lapply(formulas, describe),
  means = tidy(emmeans(main, "a")),
  means_at = tidy(emmeans(main, ~ a | b, at = list(size = 800))),
  means_kenward_roger = tidy(emmeans(main, "a", lmer.df = "kenward-roger")),
  coefficients_kenward_roger = coefficient_table(main, ddf = "Kenward-Roger"),
  tukey = tidy(pairs(emmeans(main, ~ a | b))),
  holm = tidy(pairs(emmeans(main, "a")), adjust = "holm"),
  custom = tidy(contrast(emmeans(main, "a"), list(first = c(1, -.5, -.5)))),
  trends = tidy(emtrends(main, "a", "log(size)")),
  trend_pairs = tidy(pairs(emtrends(main, "a", "log(size)"))),
  joint = list(den_df = joint$DenDF, statistic = joint[["F value"]]),
  random_effects = with(effects, data.frame(
    group = grpvar, level = grp, term = term, estimate = condval, std_error = condsd
  )),
  new = new, predictions = unname(predict(main, new, allow.new.levels = TRUE)),
  residuals = unname(head(residuals(main), 20)),
  likelihood_ratio = list(statistic = ratio$Chisq[2], df = ratio$Df[2], aic = ratio$AIC),
  last_reference = coefficient_table(fit("y ~ a * b + (1 | g)", last)),
  # lmerTest tests `a` at the first level of `b` here. SAS's test is that of equal marginal means.
  nested = list(
    coefficients = coefficient_table(nested),
    statistic = contest(nested, contrast(emmeans(nested, "a", nesting = NULL), "consec")@linfct)[["F value"]]
  ),
  at_mean = tests(fit("y ~ a * b * x + (1 | g)", centred)),
  plain = list(
    aic = AIC(plain), r_squared = summary(plain)$r.squared,
    intervals = as.data.frame(predict(plain, new, interval = "prediction"))
  ),
  ranks = c(ranked, sapply(c("kendall", "spearman"), simplify = FALSE, function(method) {
    test <- cor.test(ranked$x, ranked$y, method = method, exact = TRUE)
    list(estimate = unname(test$estimate), p_value = test$p.value)
  })),
  friedman = with(friedman.test(blocks), list(table = blocks, statistic = unname(statistic), p_value = p.value))
)
strip <- function(x) if (is.data.frame(x)) as.list(x) else if (is.list(x)) lapply(x, strip) else x
jsonlite::write_json(
  strip(results), file.path(folder, "results.json"),
  auto_unbox = TRUE, digits = I(9), na = "null", pretty = TRUE
)
