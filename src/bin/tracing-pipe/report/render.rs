//! The report as one screen of text.

use std::io::{self, Write};

use tracing_pipe::MessageKind;

use super::sizes::Distribution;
use super::sources::Source;
use super::summary::Summary;
use crate::recording::Gaps;
use crate::size::show;

const BAR_WIDTH: u64 = 20;
const SOURCES: usize = 5;
const PATHS: usize = 2;

pub(super) fn render(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    if summary.inbound.frames + summary.outbound.frames == 0 {
        writeln!(out, "No frames.")?;
    } else {
        sizes(out, summary)?;
        histogram(out, [&summary.inbound, &summary.outbound])?;
        sources(out, summary)?;
        thresholds(out, summary)?;
    }
    gaps(summary.gaps).map_or(Ok(()), |gaps| writeln!(out, "\nNot counted: {gaps}"))
}

pub(super) fn gaps(Gaps { lost_frames, damaged_lines }: Gaps) -> Option<String> {
    (lost_frames > 0 || damaged_lines > 0).then(|| {
        let lost = counted(lost_frames, "frame");
        format!("{lost} lost while recording, {}", counted(damaged_lines, "cut or damaged line"))
    })
}

fn sizes(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    writeln!(out, "How large are frames?")?;
    let mut row = |name: &str, cells: [&str; 6]| {
        writeln!(out, "  {name:<9}{}", cells.map(|cell| format!("{cell:>11}")).concat())
    };
    row("", ["frames", "total", "p50", "p90", "p99", "largest"])?;
    for (name, side) in [("inbound", &summary.inbound), ("outbound", &summary.outbound)] {
        let [total, p50, p90, p99, largest] =
            [side.bytes, side.p50, side.p90, side.p99, side.largest_bytes].map(show);
        row(name, [&side.frames.to_string(), &total, &p50, &p90, &p99, &largest])?;
    }
    Ok(())
}

fn histogram(out: &mut impl Write, sides: [&Distribution; 2]) -> io::Result<()> {
    let is_used = |&bucket: &usize| sides.iter().any(|side| side.histogram[bucket].frames > 0);
    let used: Vec<_> = (0..sides[0].histogram.len()).filter(is_used).collect();
    writeln!(out, "\n  {:>9}{:>11}{:>32}", "up to", "inbound", "outbound")?;
    for bucket in used[0]..=used[used.len() - 1] {
        let [inbound, outbound] = sides.map(|side| {
            let tallest = side.histogram.iter().map(|bucket| bucket.frames).fold(1, u64::max);
            let frames = side.histogram[bucket].frames;
            let bar = "#".repeat((frames * BAR_WIDTH).div_ceil(tallest) as usize);
            format!("{frames:>11} {bar:<width$}", width = BAR_WIDTH as usize)
        });
        let bound = sides[0].histogram[bucket].up_to_bytes.map_or("more".to_owned(), show);
        writeln!(out, "  {bound:>9}{inbound}{}", outbound.trim_end())?;
    }
    Ok(())
}

fn sources(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    writeln!(out, "\nWhat carries the bytes?")?;
    for source in summary.sources.iter().take(SOURCES) {
        let (share, bytes) = (summary.share(source.bytes) * 100.0, show(source.bytes));
        write!(out, "  {share:>5.1}% {bytes:>10}  {}", label(source).escape_debug())?;
        write!(out, ": {}", counted(source.frames, "frame"))?;
        if source.duplicate_bytes > 0 {
            write!(out, ", {} duplicated", show(source.duplicate_bytes))?;
        }
        writeln!(out)?;
        let is_heavy = |bytes: u64| bytes >= source.bytes / 20;
        for path in source.paths.iter().take(PATHS).filter(|path| is_heavy(path.bytes)) {
            writeln!(out, "{:>19}    {}", show(path.bytes), path.path.escape_debug())?;
        }
    }
    Ok(())
}

fn label(source: &Source) -> String {
    let kind = match (source.message_kind, &source.method) {
        (MessageKind::Response, Some(_)) => Some("reply to"),
        (kind, None) => Some(kind.as_str()),
        _ => None,
    };
    let names = [&source.method, &source.session_update, &source.tool_name].map(Option::as_deref);
    let defect = source.defect.map(|defect| format!("({defect})"));
    let words = [Some(source.direction.as_str()), kind].into_iter().chain(names);
    words.chain([defect.as_deref()]).flatten().collect::<Vec<_>>().join(" ")
}

fn thresholds(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    writeln!(out, "\nWhere would a threshold pay?")?;
    for row in &summary.thresholds {
        let (size, frames) = (show(row.threshold_bytes), counted(row.frames, "frame"));
        let share = row.share_of_bytes * 100.0;
        writeln!(out, "  from {size:>7}  {frames:>14}  {share:>5.1}% of all bytes")?;
    }
    writeln!(out, "\nWhat will break?")?;
    for row in &summary.limits {
        let (size, frames) = (show(row.limit_bytes), counted(row.frames, "frame"));
        writeln!(out, "  over {size:>7}  {frames:>14}  {}", row.receiver)?;
    }
    if summary.malformed_frames > 0 {
        let frames = counted(summary.malformed_frames, "frame");
        writeln!(out, "  malformed     {frames:>14}  not JSON, or cut short")?;
    }
    Ok(())
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
