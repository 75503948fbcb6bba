"""The tables of the docs, as queries over the results. Each shows the latest measurement of each case."""

from ridgeline_schemas.logs import STAGES


def latest(table: str, *case: str) -> str:
    return f"(FROM {table} QUALIFY measured = max(measured) OVER (PARTITION BY {', '.join(case)}))"


SEARCHES = f"""(
    SELECT *, avg(yardstick_ms) OVER (PARTITION BY prints, effort, probes) AS t
    FROM {latest("searches", "prints", "effort", "probes")}
)"""
_SIZE = "format('{:,}', prints) || if(filler > 0, ' (filler)', '') AS Prints"
_LARGEST = "prints = (SELECT max(prints) FROM searches)"
_STAGES = ", ".join(f"printf('%.1f / %.1f', median({s}_ms), quantile_cont({s}_ms, 0.99)) AS {s}" for s in STAGES)
_EFFORTS = "list_position(['fast', 'normal', 'thorough'], s.effort)"
_INTERFACES = "list_position(['command', 'Python', 'HTTP', 'OSIA'], t.interface)"
_CALL = "interface AS Interface, '`' || what || '`' AS Call, input AS Input"
_TIME = "if(interface = 'command' OR seconds >= 1, printf('%.2f s', seconds), printf('%.3g ms', 1000 * seconds))"

QUERIES = {
    "latency": f"""
        SELECT {_SIZE}, probes AS Probes, round(median(ms), 1) AS "p50, ms",
            round(quantile_cont(ms, 0.99), 1) AS "p99, ms", round(any_value(t), 1) AS "T, ms",
            round(median(ms / t), 2) AS "p50 / T", round(quantile_cont(ms / t, 0.99), 2) AS "p99 / T"
        FROM {SEARCHES} s WHERE effort = 'normal' AND ({_LARGEST} OR probes NOT LIKE 'generated%')
        GROUP BY s.prints, filler, s.probes ORDER BY s.prints, s.probes DESC""",
    "stages": f"""
        SELECT probes AS Probes, {_STAGES}, median(codes)::BIGINT AS "Codes scanned"
        FROM {SEARCHES} WHERE effort = 'normal' AND {_LARGEST} GROUP BY ALL ORDER BY 1 DESC""",
    "efforts": f"""
        SELECT {_SIZE}, effort AS Effort,
            probes AS Probes, count(*) AS Searches, count_if(first)::BIGINT AS "Rank 1",
            count_if(matched)::BIGINT AS Match, count_if(wrong)::BIGINT AS "Wrong match",
            round(median(ms), 1) AS "p50, ms"
        FROM {SEARCHES} s WHERE enrolled AND (probes <> 'generated' OR {_LARGEST})
        GROUP BY s.prints, filler, s.effort, s.probes ORDER BY s.probes DESC, s.prints, {_EFFORTS}""",
    "strangers": f"""
        SELECT count(*) AS "Strangers' searches", count_if(wrong)::BIGINT AS "Ended in a match"
        FROM {SEARCHES} WHERE NOT enrolled AND effort = 'normal' HAVING count(*) > 0""",
    "people": f"""
        SELECT probe AS Probe, probes AS Searches, first AS "Rank 1", matched AS Match, wrong AS "Wrong match",
            codes::BIGINT AS "Codes scanned", compared::BIGINT AS "Pairs compared", round(ms, 1) AS "p50, ms"
        FROM {latest("people", "number")} ORDER BY number""",
    "recalls": f"""
        SELECT prints AS Prints, effort AS Effort, matchable AS "Matchable mates", estimated AS "Lost (estimate)",
            printf('%.2f%%', 100 * estimated / matchable) AS Share
        FROM {latest("recalls", "kind")} s WHERE kind = 'real' ORDER BY s.prints, {_EFFORTS}""",
    "proofs": f"""
        SELECT prints AS Prints, effort AS Effort, matchable AS "Matchable mates",
            estimated AS "Lost, estimated from a tenth", measured_lost AS "Lost, measured"
        FROM {latest("recalls", "kind")} s WHERE kind = 'generated' ORDER BY {_EFFORTS}""",
    "growths": f"""
        SELECT {_SIZE}, finger_codes AS "Most codes for a finger", round(finger_ms, 1) AS "A finger, ms",
            round(person_ms, 1) AS "Ten, ms", round(router_bytes / 1e6)::BIGINT AS "A router, MB",
            round(private_bytes / 1e6)::BIGINT AS "Router and holder, MB",
            round(index_bytes / prints / 1e3, 2) AS "Index, kB a print",
            printf('%.1f / %.1f', finger_partition_ms, person_partition_ms) AS "As a partition, ms"
        FROM {latest("growths", "prints")} g ORDER BY g.prints""",
    "divisions": f"""
        SELECT {_SIZE}, partitions AS Partitions, if(ray, 'a Ray node', 'the router') AS "Held by", cores AS Cores,
            round(finger_ms, 1) AS "A finger, ms", round(person_ms, 1) AS "Ten, ms",
            round(index_bytes / prints / 1e3, 2) AS "Index, kB a print"
        FROM {latest("divisions", "prints")} d ORDER BY d.prints, d.partitions, ray, d.cores""",
    "galleries": f"""
        SELECT {_SIZE}, segments AS Segments, round(index_bytes / prints / 1e3, 2) AS "Index, kB a print",
            round(template_bytes / prints / 1e3, 1) AS "Templates, kB a print",
            round(private_bytes / 1e6)::BIGINT AS "Other memory, MB", round(one_off_seconds, 1) AS "One-off search, s",
            round(from_disk_seconds, 1) AS "From disk, s", round(enrol_seconds, 1) AS "Add a print, s",
            round(enrol_bytes / 1e3)::BIGINT AS "Writing, kB"
        FROM {latest("galleries", "prints")} g ORDER BY g.prints""",
    "ingests": f"""
        SELECT prints AS Prints, workers AS Workers, round(seconds, 1) AS Seconds,
            round(prints / seconds)::BIGINT AS "Prints a second",
            round(one_core_rate)::BIGINT AS "Extraction alone, one core",
            printf('%.0f%%', 100 * prints / seconds / one_core_rate / greatest(workers, 1)) AS "Of that on each core",
            round(peak_bytes / 1e6)::BIGINT AS "Peak memory, MB"
        FROM {latest("ingests", "prints", "workers")} ORDER BY 1, 2""",
    "batches": f"""
        SELECT {_SIZE}, probes AS Probes, cores AS Cores, round(seconds, 1) AS Seconds,
            round(probes / seconds)::BIGINT AS "Probes a second",
            round(first(seconds) OVER (PARTITION BY prints, probes ORDER BY cores) / seconds, 2) AS "Times one core"
        FROM {latest("batches", "prints", "probes")} b ORDER BY b.prints, b.probes, b.cores""",
    "services": f"""
        SELECT {_SIZE}, cores AS Cores, round(in_process_ms, 1) AS "p50 in process, ms",
            round(http_ms, 1) AS "p50 over HTTP, ms", round(searches_a_second)::BIGINT AS "Searches a second",
            round(searches_a_second / first(searches_a_second) OVER (PARTITION BY prints ORDER BY cores), 2)
                AS "Times one core"
        FROM {latest("services", "prints")} s ORDER BY s.prints, s.cores""",
    "soaks": f"""
        SELECT {_SIZE}, round(seconds)::BIGINT AS Seconds, searches AS Searches, enrolments AS Enrolments,
            deletions AS Deletions, races AS Races, twice AS "Enrolled twice", unaudited AS "Audit's faults",
            overloaded AS "429", errors AS "Other errors", wrong AS "Wrong answers",
            lost AS Lost, most_segments AS "Most segments",
            array_to_string([each // 1000000 for each in private_bytes], ', ') AS "Memory in each fifth, MB"
        FROM {latest("soaks", "prints")}""",
    "registries": f"""
        SELECT {_SIZE}, fingers AS Fingers, round(extract_ms, 1) AS "Extraction, ms",
            round(verify_ms, 1) AS "Verifying adds", round(search_ms, 1) AS "A search adds",
            round(unchecked_ms, 1) AS "Enrolling unchecked, ms", round(check_ms, 1) AS "The check adds"
        FROM {latest("registries", "prints")} ORDER BY fingers""",
    "enrolments": f"""
        SELECT {_SIZE}, clients AS Clients, round(enrolments_a_second, 1) AS "Enrolments a second"
        FROM {latest("enrolments", "prints")} ORDER BY clients""",
    "timings": f"""
        SELECT {_CALL}, {_TIME} AS Time FROM {latest("timings", "interface")} t ORDER BY {_INTERFACES}, number""",
    "calls": f"""
        SELECT {_CALL}, arg_min({_TIME}, prints) AS Small, arg_max({_TIME}, prints) AS Large
        FROM {latest("calls", "interface")} t
        GROUP BY t.interface, what, t.input ORDER BY {_INTERFACES}, min(number)""",
    "dedups": f"""
        SELECT subjects AS Subjects, prints AS Prints, planted AS Planted, found AS Found, false_pairs AS "False pairs",
            threshold AS Threshold, round(seconds)::BIGINT AS Seconds
        FROM {latest("dedups", "subjects")} ORDER BY 1""",
}
