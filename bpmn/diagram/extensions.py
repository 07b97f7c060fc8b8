"""What becomes of an extension that no reader took. One that is not listed could change a result: it is refused."""


def _spelt(by_prefix: dict[str, str]) -> set[str]:
    return {f"{prefix}:{name}" for prefix, names in by_prefix.items() for name in names.split()}


# They tune another engine or serve a modeller.
HARMLESS = _spelt(
    {
        "camunda": "async asyncAfter asyncBefore asyncLeave asyncLeaveExclusive autoStoreVariables diagramRelationId "
        "exclusive formFieldValidation historyLevel includeInHistory isEagerExecutionFetching jobCategory jobPriority "
        "localization modelerTemplate modelerTemplateIcon modelerTemplateVersion noWaitStatesAsyncLeave properties "
        "sameDeployment static-process-key fallbackToDefaultTenant task-candidates-type taskPriority versionTag "
        "work-form-field-validation",
        "zeebe": "modelerTemplate modelerTemplateIcon modelerTemplateVersion properties userTask userTaskForm "
        "versionTag",
        "spiffworkflow": "isMatchingCorrelation isOutputSynced unitTests",
        "drools": "adHoc dtype metaData packageName version",
    }
)
# The process can run without them, though its author should know.
WITHOUT_EFFECT = {
    name: why
    for why, by_prefix in {
        "roles decide who may start a process": {
            "camunda": "candidateStarterGroups candidateStarterUsers potentialStarter isStartableInTasklist"
        },
        "every task needs a user who has signed in": {"spiffworkflow": "allowGuest guestConfirmation"},
        "the retention settings decide how long history is kept": {"camunda": "historyTimeToLive"},
        "only jobs are retried, and any other failure is an incident": {"camunda": "failedJobRetryTimeCycle"},
        "only a user task shows a form, at its deployed version": {
            "camunda": "formData formProperty formRefBinding formRefVersion formHandlerClass",
            "spiffworkflow": "properties",
        },
        "only a task for a person shows such a text": {"spiffworkflow": "instructionsForEndUser"},
        "there is no such button; send the signal through the API": {"spiffworkflow": "signalButtonLabel"},
        "there are no tenants": {"camunda": "calledElementTenantId caseTenantId decisionRefTenantId"},
        "events arrive as messages, by their type": {
            "camunda": "channelDestination channelKey channelName channelType eventName keyDetectionType "
            "keyDetectionValue triggerChannelDestination triggerChannelKey triggerChannelName triggerChannelType "
            "triggerEventName sendSynchronously"
        },
        "the job ends when its worker says so": {
            "camunda": "triggerable triggerEventType triggerEventCorrelationParameter"
        },
        "the worker must raise the BPMN error, and handle the request and the response, itself": {
            "camunda": "mapException httpRequestHandler httpResponseHandler"
        },
        "nothing listens to a whole process; put an execution listener on each element that needs one": {
            "camunda": "eventListener"
        },
        "it is not kept": {
            "camunda": "category customResource formFieldValidationExpression owner processInstanceName "
            "taskIdVariableName",
            "spiffworkflow": "taskMetadataValues category",
            "drools": "global import priority",
        },
        # A modeller leaves these behind when an element's type is changed, and their own engines pass over them.
        "it does not apply to this kind of element, or another setting goes first": {
            "camunda": "assignee candidateGroups candidateUsers caseBinding caseVersion class decisionRef "
            "decisionRefBinding delegateExpression dueDate expression followUpDate formKey formRef mapDecisionResult "
            "priority resultVariable resultVariableName taskListener topic type variableName variableEvents "
            "calledElementVersion calledElementVersionTag decisionRefVersion decisionRefVersionTag initiator",
            "zeebe": "assignmentDefinition calledDecision calledElement formDefinition subscription taskDefinition "
            "taskHeaders taskSchedule",
            "spiffworkflow": "calledDecisionId serviceTaskOperator scriptsOnInstances",
            "drools": "taskName",
        },
    }.items()
    for name in _spelt(by_prefix)
}
# Modellers leave these behind when their last entry is removed.
HARMLESS_IF_EMPTY = WITHOUT_EFFECT.keys() | _spelt(
    {
        "camunda": "inputOutput connector",
        "zeebe": "ioMapping executionListeners taskListeners adHoc script",
        "spiffworkflow": "preScript postScript messagePayload messageVariable payloadExpression variableName",
    }
)
