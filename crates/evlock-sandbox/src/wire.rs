//! Between the host and the supervisor: a line of JSON, and then raw bytes.

use std::io::{self, BufRead, Read, Write};

use crate::{Job, Observation};

const LARGEST_HEAD: u64 = 64 << 20;

fn write(mut to: impl Write, head: &impl serde::Serialize, bodies: &[&[u8]]) -> io::Result<()> {
    let sizes: Vec<usize> = bodies.iter().map(|body| body.len()).collect();
    to.write_all((serde_json::to_string(&(head, sizes))? + "\n").as_bytes())?;
    bodies.iter().try_for_each(|body| to.write_all(body))?;
    to.flush()
}

fn read<T: serde::de::DeserializeOwned>(mut from: impl BufRead) -> io::Result<(T, Vec<Vec<u8>>)> {
    let mut line = Vec::new();
    from.by_ref().take(LARGEST_HEAD).read_until(b'\n', &mut line)?;
    let (head, sizes): (T, Vec<u64>) = serde_json::from_slice(&line)?;
    let body = |size| {
        let mut bytes = Vec::new();
        let length = from.by_ref().take(size).read_to_end(&mut bytes)?;
        if length as u64 == size { Ok(bytes) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    };
    Ok((head, sizes.into_iter().map(body).collect::<io::Result<_>>()?))
}

pub(crate) fn write_job(to: impl Write, job: &Job) -> io::Result<()> {
    write(to, job, &job.files.iter().map(|file| file.bytes.as_slice()).collect::<Vec<_>>())
}

pub(crate) fn read_job(from: impl BufRead) -> io::Result<Job> {
    let (mut job, bodies) = read::<Job>(from)?;
    job.files.iter_mut().zip(bodies).for_each(|(file, bytes)| file.bytes = bytes);
    Ok(job)
}

pub(crate) fn write_observation(to: impl Write, observation: &Observation) -> io::Result<()> {
    write(to, observation, &[&observation.output])
}

pub(crate) fn read_observation(from: impl BufRead) -> io::Result<Observation> {
    let (observation, mut bodies) = read(from)?;
    Ok(Observation { output: bodies.pop().unwrap_or_default(), ..observation })
}
