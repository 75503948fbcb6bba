"""The tables of `ridgeline-bench`'s DuckDB file. Each also has the column `measured`, the time of its run."""

from ridgeline_schemas.logs import STAGES

_GALLERY = "prints BIGINT, filler BIGINT"

TABLES = {
    # A row for each search. `yardstick_ms` is nbis-py's time to extract a print, taken between the searches.
    "searches": f"""{_GALLERY}, probes TEXT, effort TEXT, enrolled BOOLEAN, first BOOLEAN, matched BOOLEAN,
        wrong BOOLEAN, codes BIGINT, ms DOUBLE, yardstick_ms DOUBLE,
        {", ".join(f"{each}_ms DOUBLE" for each in STAGES)}""",
    "galleries": f"""{_GALLERY}, segments BIGINT, index_bytes BIGINT, template_bytes BIGINT, private_bytes BIGINT,
        one_off_seconds DOUBLE, from_disk_seconds DOUBLE, enrol_seconds DOUBLE, enrol_bytes BIGINT""",
    "people": """prints BIGINT, number BIGINT, probe TEXT, probes BIGINT, first BIGINT, matched BIGINT, wrong BIGINT,
        codes DOUBLE, compared DOUBLE, ms DOUBLE""",
    "batches": f"{_GALLERY}, probes BIGINT, cores BIGINT, seconds DOUBLE",
    "ingests": "prints BIGINT, workers BIGINT, seconds DOUBLE, peak_bytes BIGINT, one_core_rate DOUBLE",
    "services": f"{_GALLERY}, cores BIGINT, in_process_ms DOUBLE, http_ms DOUBLE, searches_a_second DOUBLE",
    "registries": f"""{_GALLERY}, fingers INT, extract_ms DOUBLE, verify_ms DOUBLE, search_ms DOUBLE,
        unchecked_ms DOUBLE, check_ms DOUBLE""",
    "enrolments": f"{_GALLERY}, clients INT, enrolments_a_second DOUBLE",
    "soaks": f"""{_GALLERY}, races BIGINT, twice BIGINT, unaudited BIGINT,
        seconds DOUBLE, searches BIGINT, enrolments BIGINT, deletions BIGINT, overloaded BIGINT,
        errors BIGINT, wrong BIGINT, lost BIGINT, most_segments BIGINT, private_bytes BIGINT[]""",
    "recalls": "kind TEXT, prints BIGINT, effort TEXT, matchable BIGINT, estimated BIGINT, measured_lost BIGINT",
    # A `partition_ms` is the time that the gallery would take as one partition among so many prints.
    "growths": f"""{_GALLERY}, among BIGINT, private_bytes BIGINT, router_bytes BIGINT, index_bytes BIGINT,
        asked_bytes BIGINT, answered_bytes BIGINT, finger_ms DOUBLE, finger_codes BIGINT, finger_partition_ms DOUBLE,
        person_ms DOUBLE, person_codes BIGINT, person_partition_ms DOUBLE""",
    "divisions": f"""{_GALLERY}, partitions BIGINT, ray BOOLEAN, cores BIGINT, index_bytes BIGINT, finger_ms DOUBLE,
        person_ms DOUBLE""",
    "timings": "number BIGINT, interface TEXT, what TEXT, input TEXT, seconds DOUBLE",
    "calls": "prints BIGINT, number BIGINT, interface TEXT, what TEXT, input TEXT, seconds DOUBLE",
    "dedups": """subjects BIGINT, prints BIGINT, planted BIGINT, found BIGINT, false_pairs BIGINT, threshold DOUBLE,
        seconds DOUBLE""",
}
