//! A transport that tells of the end of its input only once every call has been answered. The SDK
//! would give the calls that are still open five seconds, and then drop them.

use std::collections::HashSet;

use rmcp::{
    RoleServer,
    model::{ClientNotification, ClientRequest, JsonRpcMessage, RequestId},
    service::{RxJsonRpcMessage, TxJsonRpcMessage},
    transport::Transport,
};
use tokio::sync::watch;

#[derive(Default)]
struct OpenCalls {
    calls: HashSet<RequestId>,
    /// Answers that the client has yet to take.
    being_written: usize,
}

pub(super) struct Draining<T> {
    inner: T,
    has_ended: bool,
    owed: watch::Sender<OpenCalls>,
}

impl<T> Draining<T> {
    pub fn new(inner: T) -> Self {
        Self { inner, has_ended: false, owed: watch::Sender::default() }
    }
}

/// Counts one write, until that is done or given up.
struct Writing(watch::Sender<OpenCalls>);

impl Drop for Writing {
    fn drop(&mut self) {
        self.0.send_modify(|owed| owed.being_written -= 1);
    }
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for Draining<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = Result<(), Self::Error>> + Send + 'static {
        let answered = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        self.owed.send_modify(|owed| {
            owed.being_written += 1;
            answered.map(|id| owed.calls.remove(id));
        });
        let (writing, sent) = (Writing(self.owed.clone()), self.inner.send(message));
        async move {
            let _writing = writing;
            sent.await
        }
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        if !self.has_ended
            && let Some(message) = self.inner.receive().await
        {
            self.owed.send_modify(|owed| match &message {
                JsonRpcMessage::Request(call)
                    if matches!(call.request, ClientRequest::CallToolRequest(_)) =>
                {
                    owed.calls.insert(call.id.clone());
                }
                // A call that was cancelled gets no answer.
                JsonRpcMessage::Notification(notice) => {
                    if let ClientNotification::CancelledNotification(cancelled) = &notice.notification
                        && let Some(id) = &cancelled.params.request_id
                    {
                        owed.calls.remove(id);
                    }
                }
                _ => {}
            });
            return Some(message);
        }
        self.has_ended = true;
        let _ = self.owed.subscribe().wait_for(|owed| owed.calls.is_empty() && owed.being_written == 0).await;
        None
    }

    async fn close(&mut self) -> Result<(), Self::Error> {
        self.inner.close().await
    }
}
