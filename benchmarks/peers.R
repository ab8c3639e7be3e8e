# Times one job of pROC or precrec on a binary file of labels and two score columns.
# Prints the least seconds, then the answer.
arguments <- commandArgs(trailingOnly = TRUE)
job <- arguments[1]
rows <- as.numeric(arguments[3])
source_file <- file(arguments[2], "rb")
labels <- as.integer(readBin(source_file, "double", rows))
a <- readBin(source_file, "double", rows)
b <- readBin(source_file, "double", rows)
close(source_file)

curve <- function(scores) pROC::roc(labels, scores, levels = 0:1, direction = "<", quiet = TRUE)
areas <- function() precrec::auc(precrec::evalmod(scores = a, labels = labels))$aucs
resamples <- as.numeric(arguments[4])
run <- switch(job,
  "pROC area" = function() as.numeric(curve(a)$auc),
  "precrec roc" = function() as.data.frame(precrec::evalmod(scores = a, labels = labels, mode = "aucroc"))$aucs,
  "precrec pr" = function() areas()[2],
  "pROC delong" = function() pROC::roc.test(curve(a), curve(b), method = "delong", paired = TRUE)$statistic,
  "pROC bootstrap" = function() {
    pROC::roc.test(curve(a), curve(b), method = "bootstrap", paired = TRUE, boot.n = resamples)$statistic
  }
)

invisible(loadNamespace(sub(" .*", "", job)))
best <- Inf
began <- Sys.time()
repeat {
  start <- Sys.time()
  answer <- run()
  best <- min(best, as.numeric(Sys.time() - start, units = "secs"))
  if (as.numeric(Sys.time() - began, units = "secs") > 3) break
}
cat(sprintf("%.17g %.17g\n", best, answer))
