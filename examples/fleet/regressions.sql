-- Which layer got slower, on which device, in the latest night? For DuckDB and Spark alike.
WITH nightly AS (
  SELECT model_hash, model, phase, inputs, layer_id, layer, tags['device'] AS device,
         tags['night'] AS night, median(time_ns) AS time_ns
  FROM layers
  GROUP BY 1, 2, 3, 4, 5, 6, 7, 8
), dated AS (
  SELECT *, max(night) OVER (PARTITION BY model_hash, device) AS latest FROM nightly
), compared AS (
  SELECT device, model, layer,
         median(CASE WHEN night < latest THEN time_ns END) AS before_ns,
         max(CASE WHEN night = latest THEN time_ns END) AS now_ns
  FROM dated
  GROUP BY model_hash, model, phase, inputs, layer_id, layer, device
)
SELECT * FROM compared WHERE now_ns > 1.2 * before_ns ORDER BY now_ns - before_ns DESC
